/** The webhook: refuses bad requests, and gates and prepares GPU pods. */
@NullMarked
package dev.berth.admission;

import org.jspecify.annotations.NullMarked;
