/** What Berth knows about API objects, as small immutable values. */
@NullMarked
package dev.berth.core.facts;

import org.jspecify.annotations.NullMarked;
