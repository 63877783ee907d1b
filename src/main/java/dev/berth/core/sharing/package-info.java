/** The rules of sharing one GPU: requests, names, and what a shared GPU needs done. */
@NullMarked
package dev.berth.core.sharing;

import org.jspecify.annotations.NullMarked;
