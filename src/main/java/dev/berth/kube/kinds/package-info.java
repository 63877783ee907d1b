/** The kinds of object that Berth decides on, and the facts of owners and storage. */
@NullMarked
package dev.berth.kube.kinds;

import org.jspecify.annotations.NullMarked;
