// Prints the eager microseconds per call of Tensor::copy_ and gemscopy::copy_, timed in alternation.
#include <ATen/ops/empty.h>
#include <ATen/ops/randn.h>
#include <gemscopy/gemscopy.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace {

constexpr int kCalls = 2000, kRounds = 9;

template <class Copy>
double microseconds_per_call(const at::Tensor& dst, const Copy& copy) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kCalls; ++call) copy();
  dst.cpu();  // waits for the GPU
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kCalls;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main() {
  const at::Tensor src = at::randn({32, 256}, at::kCUDA).narrow(1, 0, 128);
  at::Tensor dst = at::empty({32, 128}, at::kCUDA);
  if (!gemscopy::copy_(dst, src).equal(src) || gemscopy::stats().launches != 1) return 1;
  std::vector<double> theirs, ours;
  for (int round = 0; round < kRounds; ++round) {
    theirs.push_back(microseconds_per_call(dst, [&] { dst.copy_(src); }));
    ours.push_back(microseconds_per_call(dst, [&] { gemscopy::copy_(dst, src); }));
  }
  std::printf("{\"aten\": %f, \"gemscopy\": %f}\n", median(theirs), median(ours));
}
