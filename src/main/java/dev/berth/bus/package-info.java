/** The typed addresses that verticles talk over, and ordered lanes. */
@NullMarked
package dev.berth.bus;

import org.jspecify.annotations.NullMarked;
