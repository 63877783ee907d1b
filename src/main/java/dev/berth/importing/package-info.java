/**
 * Turns node labels and other systems' quotas into GPUClasses and GPUBudgets, for {@code berth
 * import}.
 */
@NullMarked
package dev.berth.importing;

import org.jspecify.annotations.NullMarked;
