/**
 * What Berth tells people about a cluster. These records are the JSON output, so their names are
 * public.
 */
@NullMarked
package dev.berth.core.report;

import org.jspecify.annotations.NullMarked;
