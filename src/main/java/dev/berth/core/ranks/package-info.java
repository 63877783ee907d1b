/** Which pod of a set goes to which topology domain: by rank, or greedily. */
@NullMarked
package dev.berth.core.ranks;

import org.jspecify.annotations.NullMarked;
