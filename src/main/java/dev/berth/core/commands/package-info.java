/** What the core asks the verticles to do, and what they report back. */
@NullMarked
package dev.berth.core.commands;

import org.jspecify.annotations.NullMarked;
