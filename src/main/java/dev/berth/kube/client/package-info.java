/** Non-blocking calls to the API server. */
@NullMarked
package dev.berth.kube.client;

import org.jspecify.annotations.NullMarked;
