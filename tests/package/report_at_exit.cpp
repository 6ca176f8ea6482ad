// Preloaded into a program that never names gemscopy, this prints gemscopy's counts when the program ends.
#include <gemscopy/gemscopy.h>

#include <cstdio>

__attribute__((destructor)) static void report() {
  const gemscopy::Stats counts = gemscopy::stats();
  std::printf("launches: %lu, fallbacks:", counts.launches);
  for (const auto& [reason, count] : counts.fallbacks) std::printf(" %s", reason.c_str());
  std::printf("\n");
}
