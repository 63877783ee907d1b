/** The calls that several verticles or commands make. */
@NullMarked
package dev.berth.kube.calls;

import org.jspecify.annotations.NullMarked;
