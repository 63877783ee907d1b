/** Non-blocking calls to the API server, and API objects turned into facts. */
@NullMarked
package dev.berth.kube;

import org.jspecify.annotations.NullMarked;
