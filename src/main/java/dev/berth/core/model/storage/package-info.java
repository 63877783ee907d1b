/** Volumes, their claims, and what CSI drivers say about nodes. */
@NullMarked
package dev.berth.core.model.storage;

import org.jspecify.annotations.NullMarked;
