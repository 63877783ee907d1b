/** Which hosts a set of pods gets, by network topology. */
@NullMarked
package dev.berth.core.gangs;

import org.jspecify.annotations.NullMarked;
