#pragma once

#include "compiler/rules/gemm_form.h"

namespace lw::rules {

/// A product with constant weights whose one reader computes it a piece at a time, in the cache. A piece is
/// as wide as the register tile, so its weights stay in the first-level cache.
class FusedProducer {
 public:
  /// The product that `reader` reads, if its columns run along `channels`.
  static std::optional<FusedProducer> find(const Draft& draft, const Stage& reader, const Axis& channels);

  /// Chooses the register tile, whose rows run over these axes.
  void choose(const std::vector<Axis>& pixels, const Target& target);

  /// Tiles the product, once it is computed at `blocks`. Large weights are fetched a block ahead if asked.
  void tile(Draft& draft, const Expr& vectors, Symbol blocks, bool prefetches) const;

  /// What the reader saves if it finds the product in its own cache.
  [[nodiscard]] double cycles_saved() const;

  /// The bytes that one pixel of a piece takes, with its share of what it is made from.
  [[nodiscard]] double pixel_bytes() const;

  /// The columns of a piece.
  [[nodiscard]] int64_t width() const { return tiling_.vectors * product_.lanes; }
  [[nodiscard]] const Expr& image() const { return image_; }
  [[nodiscard]] const GemmForm& gemm() const { return gemm_; }
  [[nodiscard]] const std::vector<Axis>& pixels() const { return pixels_; }
  [[nodiscard]] const cycles::Product& product() const { return product_; }
  [[nodiscard]] const cycles::Tiling& tiling() const { return tiling_; }

 private:
  FusedProducer(Expr image, GemmForm gemm) : image_(std::move(image)), gemm_(std::move(gemm)) {}

  /// The reader's load of the product.
  Expr image_;
  GemmForm gemm_;
  std::vector<Axis> pixels_;
  cycles::Product product_;
  cycles::Tiling tiling_;
};

}  // namespace lw::rules
