package dev.berth.core.facts;

/**
 * The two ConfigMaps through which a sharer learns its GPU. They stand in for env values, which
 * cannot change once the pod exists.
 *
 * @param devicesInMain whether the container reads its device list from the main map
 */
public record SharedMaps(String main, boolean devicesInMain) {
  public String env() {
    return main + "-evar";
  }
}
