/** Reads users' manifests and listings of a cluster. */
@NullMarked
package dev.berth.kube.manifests;

import org.jspecify.annotations.NullMarked;
