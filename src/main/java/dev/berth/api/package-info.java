/** The names that Berth reads and writes on API objects. They are public: none may change. */
@NullMarked
package dev.berth.api;

import org.jspecify.annotations.NullMarked;
