/** Placeholder pods and the marks on nodes, to and from the API's form. */
@NullMarked
package dev.berth.kube.scaling;

import org.jspecify.annotations.NullMarked;
