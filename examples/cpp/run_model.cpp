// Runs a TorchScript model that uses gemscopy's ops. It names nothing of gemscopy: linking it is enough.
#include <torch/script.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.pt (a model that takes one 6 x 8 tensor)\n";
    return 2;
  }
  const at::Device device = at::hasCUDA() ? at::kCUDA : at::kCPU;
  torch::jit::Module model = torch::jit::load(argv[1], device);
  const at::Tensor input = at::arange(48, at::device(device).dtype(at::kFloat)).view({6, 8});
  std::cout << "sum on " << device << ": " << model.forward({input}).toTensor().sum().item<double>() << "\n";
}
