/** Turns API objects into facts, and decisions into API objects. */
@NullMarked
package dev.berth.kube.convert;

import org.jspecify.annotations.NullMarked;
