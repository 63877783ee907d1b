package dev.berth.core.model.pod;

/**
 * The two ConfigMaps through which a sharer learns its GPU. They stand in for env values, which
 * cannot change once the pod exists.
 *
 * @param devicesInMain whether the container reads its device list from the main map
 * @param container the name of the container that reads them
 */
public record SharedMaps(String main, boolean devicesInMain, String container) {
  public String env() {
    return main + "-evar";
  }
}
