/** What Dynamic Resource Allocation publishes, asks for and has allocated. */
@NullMarked
package dev.berth.core.model.device;

import org.jspecify.annotations.NullMarked;
