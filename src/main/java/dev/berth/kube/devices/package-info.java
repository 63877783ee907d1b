/** Reads the objects of Dynamic Resource Allocation, and what a pod asks of it. */
@NullMarked
package dev.berth.kube.devices;

import org.jspecify.annotations.NullMarked;
