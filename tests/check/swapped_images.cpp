// Preloaded, this answers in place of the library of kernels, with the images of swaps.inc among the real ones.
#include <dlfcn.h>

#include <map>
#include <vector>

#include "launch/images.h"

namespace gemscopy::launch {

std::span<const ImageSet> image_sets() {
  static const std::vector<ImageSet> sets = [] {
    const std::map<int, Image> swaps{
#include "swaps.inc"
    };
    void* real = dlsym(dlopen(KERNELS, RTLD_NOW), "_ZN8gemscopy6launch10image_setsEv");
    std::vector<ImageSet> changed;
    for (ImageSet set : reinterpret_cast<decltype(&image_sets)>(real)()) {
      auto& images = *new std::vector(set.images, set.images + VARIANTS);
      for (const auto& [index, image] : swaps) images[index] = image;
      set.images = images.data();
      changed.push_back(set);
    }
    return changed;
  }();
  return sets;
}

}  // namespace gemscopy::launch
