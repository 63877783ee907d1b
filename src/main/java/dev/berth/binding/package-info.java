/** Carries out KAI's BindRequests. */
@NullMarked
package dev.berth.binding;

import org.jspecify.annotations.NullMarked;
