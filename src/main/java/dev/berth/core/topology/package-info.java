/** Which hosts a set of pods gets, and which rank goes to which host. */
@NullMarked
package dev.berth.core.topology;

import org.jspecify.annotations.NullMarked;
