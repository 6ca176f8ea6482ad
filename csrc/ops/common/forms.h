// The functional, in-place and out= forms of an op that only the override serves. They share one body, which derives
// from Body and adds route(), and write(dst) for a result that is not empty.
#pragma once

#include "ops/common/declaration.h"
#include "ops/common/out.h"

namespace gemscopy::ops {

struct Input {
  const Tensor* tensor;
  bool may_be_result = false;  // element for element
};

struct Body {
  const Tensor& like;  // has the result's device
  at::ScalarType dtype = like.scalar_type();
  at::DimVector sizes, strides;  // without strides, the result is contiguous
  c10::SmallVector<Input, 3> read;
  // How often aten's kernel calls an op that writes its new result, and so may bump its version.
  int nested_writes = 0;
  const Tensor* given = nullptr;  // the result, unless it has yet to be allocated or resized

  explicit Body(const Tensor& like) : like(like) {}

  // Work on the inputs that must precede the result, such as an upload. A body may set the strides as late as this.
  void prepare() {}

  // `takes_dtype` says whether aten's kernel does. It launches nothing for a result that is empty.
  Route route_if(bool takes_dtype) const;

  // For an obstacle that depends on the result's strides. To decline in `write` would cost an exception's microseconds.
  Route route_by_result(Route route, c10::function_ref<Obstacle(const Operand& result)> obstacle_of) const;
};

// `route` is the body's own. Whatever aten refuses of `dst` has an obstacle here.
Route route_into(const Tensor& dst, const Body& body, Route route);

template <class B, class Op>
struct Functional : B {
  using Aten = Op;
  using B::B;

  Tensor run() {
    B::prepare();
    const c10::Device device = B::like.device();
    Tensor result =
        B::strides.empty() ? allocate(B::sizes, B::dtype, device) : allocate(B::sizes, B::strides, B::dtype, device);
    B::write(result);
    for (int i = 0; i < B::nested_writes; ++i) bump_as_nested_op(result);
    return result;
  }
};

template <class B, class Op>
struct InPlace : B {
  using Aten = Op;
  Tensor& target;

  InPlace(Tensor& self, const auto&... arguments) : B(self, arguments...), target(self) { B::given = &self; }

  Route route() {
    return target.sizes() == at::IntArrayRef(B::sizes) ? route_into(target, *this, B::route()) : Reason::kInvalid;
  }

  Tensor& run() {
    B::prepare();
    B::write(target);
    return target;
  }
};

template <class B, class Op>
struct IntoOut : B {
  using Aten = Op;
  Tensor& out;

  // The last argument is `out`.
  explicit IntoOut(auto&... arguments)
      : IntoOut(std::make_index_sequence<sizeof...(arguments) - 1>(), std::tie(arguments...)) {}

  Route route() { return route_into(out, *this, B::route()); }

  Tensor& run() {
    B::prepare();
    if (resize_out(out, B::sizes) && !B::strides.empty())
      out.unsafeGetTensorImpl()->set_sizes_and_strides(B::sizes, B::strides);
    B::write(out);
    return out;
  }

 private:
  template <size_t... kFirst>
  IntoOut(std::index_sequence<kFirst...>, auto arguments)
      : B(std::get<kFirst>(arguments)...), out(std::get<sizeof...(kFirst)>(arguments)) {
    if (out.sizes() == at::IntArrayRef(B::sizes) && out.scalar_type() == B::dtype) B::given = &out;
  }
};

}  // namespace gemscopy::ops
