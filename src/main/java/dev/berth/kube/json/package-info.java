/** Reads and writes the fields of API objects. */
@NullMarked
package dev.berth.kube.json;

import org.jspecify.annotations.NullMarked;
