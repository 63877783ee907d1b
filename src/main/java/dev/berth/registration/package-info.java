/** Keeps the webhook's certificate fresh, and its registration with the API server true. */
@NullMarked
package dev.berth.registration;

import org.jspecify.annotations.NullMarked;
