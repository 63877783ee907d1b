/** Plans for pods and gangs. Nothing here changes the cluster. */
@NullMarked
package dev.berth.core.planning;

import org.jspecify.annotations.NullMarked;
