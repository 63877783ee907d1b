package dev.berth.config;

import java.util.regex.Pattern;

/** What names in settings must look like. */
final class Forms {
  private static final String LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
  private static final String SUBDOMAIN = "[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?";
  private static final String VALUE = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

  static final Pattern NAMESPACE = Pattern.compile(LABEL);
  static final Pattern NAME = Pattern.compile(SUBDOMAIN);
  static final Pattern NAME_OR_EMPTY = Pattern.compile("|" + SUBDOMAIN);
  static final Pattern SCHEDULER = Pattern.compile(SUBDOMAIN + "(/" + VALUE + ")?");
  static final Pattern LABEL_VALUE = Pattern.compile(VALUE);
  static final Pattern RESOURCE = Pattern.compile(SUBDOMAIN + "/" + VALUE);
  static final Pattern DRIVER = Pattern.compile(SUBDOMAIN + "=" + RESOURCE.pattern());
  static final Pattern LABEL_KEY = Pattern.compile("(" + SUBDOMAIN + "/)?" + VALUE);
  static final Pattern WORD = Pattern.compile("\\S+");

  private Forms() {}
}
