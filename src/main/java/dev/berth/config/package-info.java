/** Berth's settings: reading them, checking them and holding them as records. */
@NullMarked
package dev.berth.config;

import org.jspecify.annotations.NullMarked;
