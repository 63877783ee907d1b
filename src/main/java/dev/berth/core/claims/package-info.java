/** The rules of claims: what they hold, where they may stay and where they go. */
@NullMarked
package dev.berth.core.claims;

import org.jspecify.annotations.NullMarked;
