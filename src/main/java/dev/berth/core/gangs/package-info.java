/** The life cycle of the gangs that Berth places. */
@NullMarked
package dev.berth.core.gangs;

import org.jspecify.annotations.NullMarked;
