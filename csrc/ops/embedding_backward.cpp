// The dense gradients of embedding and embedding_bag, under the override alone.
#include <ATen/ops/_embedding_bag_dense_backward_ops.h>
#include <ATen/ops/embedding_dense_backward_ops.h>

#include "engine/jobs/ordered_sum.h"
#include "ops/common/along_dim.h"
#include "ops/common/forms.h"

namespace gemscopy::ops {
namespace {

constexpr int64_t kMostUnsortedIndices = 3072;  // for more, aten's embedding sorts

struct TableGradient : Body {
  const Tensor& indices;
  int64_t padding;
  bool by_frequency;
  layout::Order order = layout::Order::kByTens;

  TableGradient(const Tensor& grad, const Tensor& indices, int64_t rows, int64_t padding, bool by_frequency)
      : Body(grad), indices(indices), padding(padding), by_frequency(by_frequency) {
    TORCH_CHECK(grad.dim() > 0 && is_index_dtype(indices) && rows >= 0 && padding == static_cast<int>(padding));
    sizes = {rows, grad.size(-1)};
    read = {{&grad}, {&indices}};
    nested_writes = 1;
  }

  Route route() const {
    if (indices.numel() == 0) return Route::in_parts_if(true);
    const Route route = route_if(c10::isFloatingType(dtype) && summed_element(dtype));
    if (route.is_atens()) return route;
    if (order == layout::Order::kByPosition && !sorting_pays(like.device(), indices.numel())) return Reason::kNotFaster;
    return sum_order_obstacle(like.device());
  }

  // `rows` has one for each index, or for each bag.
  void add_rows(const Tensor& table, const Tensor& rows, const layout::Bags& bags = {}) const {
    const IndexedBuilder job = slices_along(table, 0, indices.reshape(-1));
    OrderedSumBuilder{job, 0, 1, order, true, padding, by_frequency, bags}.run(table, rows);
  }
};

struct EmbeddingGradient : TableGradient {
  EmbeddingGradient(const Tensor& grad, const Tensor& indices, const c10::SymInt& rows, const c10::SymInt& padding,
                    bool by_frequency)
      : TableGradient(grad, indices, rows.expect_int(), padding.expect_int(), by_frequency) {
    TORCH_CHECK(grad.numel() == indices.numel() * sizes[1]);
    if (indices.numel() <= kMostUnsortedIndices && !by_frequency) order = layout::Order::kByPosition;
  }

  void write(const Tensor& dst) const { add_rows(dst, like.reshape({indices.numel(), sizes[1]})); }
};

struct BagGradient : TableGradient {
  enum Mode { kSum, kMean, kMax };
  const Tensor &bags, &bag_sizes;
  int64_t mode;
  const Tensor* weights = nullptr;

  BagGradient(const Tensor& grad, const Tensor& indices, const Tensor& offset2bag, const Tensor& bag_size,
              const Tensor& /*maximum_indices*/, const c10::SymInt& rows, bool by_frequency, int64_t mode,
              const std::optional<Tensor>& per_sample_weights, int64_t padding)
      : TableGradient(grad, indices, rows.expect_int(), padding, by_frequency),
        bags(offset2bag),
        bag_sizes(bag_size),
        mode(mode) {
    if (mode == kMax) return;
    TORCH_CHECK(grad.dim() == 2 && grad.size(0) != 0 && (mode == kSum || mode == kMean));
    TORCH_CHECK(bags.numel() == indices.numel() && (mode == kSum || bag_sizes.numel() >= grad.size(0)));
    for (const Tensor* counts : {&bags, &bag_sizes}) {
      TORCH_CHECK(counts->dtype() == indices.dtype() && counts->is_contiguous());
      read.push_back({counts});
    }
    if (!per_sample_weights || !per_sample_weights->defined()) return;
    weights = &*per_sample_weights;
    TORCH_CHECK(mode == kSum && !kind_obstacle(*weights) && weights->dtype() == grad.dtype());
    TORCH_CHECK(weights->dim() == 1 && weights->numel() == indices.numel());
    read.push_back({weights});
  }

  Route route() const {
    if (mode == kMax) return Reason::kMaxMode;
    // Here aten divides by a frequency in float64, which float32 matches as long as it holds that exactly.
    return by_frequency && indices.numel() > 1 << 24 ? Reason::kLayout : TableGradient::route();
  }

  void write(const Tensor& dst) const {
    const auto address_of = [](const Tensor& tensor) { return Operand(tensor).to_read().address; };
    add_rows(dst, like,
             {.of_terms = address_of(bags),
              .width = static_cast<int>(bags.itemsize()),
              .count = like.size(0),
              .sizes = mode == kMean ? address_of(bag_sizes) : 0,
              .weights = weights ? address_of(*weights) : 0,
              .weight_step = weights ? weights->stride(0) * like.element_size() : 0});
  }
};

using namespace at::_ops;
GEMSCOPY_OPS(Functional<EmbeddingGradient, embedding_dense_backward>,
             Functional<BagGradient, _embedding_bag_dense_backward>);

}  // namespace
}  // namespace gemscopy::ops
