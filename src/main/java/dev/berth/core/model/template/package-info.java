/** Pod templates, and what admission adds to them. */
@NullMarked
package dev.berth.core.model.template;

import org.jspecify.annotations.NullMarked;
