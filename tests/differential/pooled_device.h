// A GPU for many small kernels in a row.
#pragma once

#include <algorithm>
#include <vector>

#include "compiler/execute/device.h"

namespace tk::differential {

/// Keeps one kernel's buffers in one lasting allocation, which it copies once each way: on a GPU, allocations and
/// copies would take longer than the kernels. The gaps between buffers are checked to stay as they were.
class PooledDevice final : public Device {
 public:
  explicit PooledDevice(std::unique_ptr<Device> device)
      : device_(std::move(device)), base_(device_->allocate(kBytes, "the pool")) {}

  std::string name() const override { return device_->name(); }
  std::string description() const override { return device_->description(); }
  const Target& target() const override { return device_->target(); }

  uint64_t allocate(uint64_t bytes, std::string /*label*/) override {
    const uint64_t start = image_.size();
    image_.resize(start + ((bytes / kAlignment + 2) * kAlignment), kFiller);
    ensure(image_.size() <= kBytes, "a generated kernel's buffers fit the pool");
    gaps_.emplace_back(start + bytes, image_.size());
    return base_ + start;
  }
  void write(uint64_t address, std::span<const uint8_t> bytes) override { std::ranges::copy(bytes, at(address)); }
  void read(uint64_t address, std::span<uint8_t> bytes) override {
    std::copy_n(at(address), bytes.size(), bytes.data());
  }

  /// Frees the buffers of the kernel before.
  std::unique_ptr<LoadedKernel> load(tile::Function function, const CompileOptions& options,
                                     const Sources& sources) override {
    image_.clear();
    gaps_.clear();
    return std::make_unique<Kernel>(*this, device_->load(std::move(function), options, sources));
  }

 private:
  static constexpr uint64_t kBytes = uint64_t{128} << 20;
  static constexpr uint64_t kAlignment = 256;
  static constexpr uint8_t kFiller = 0x7B;

  struct Kernel final : LoadedKernel {
    Kernel(PooledDevice& owner, std::unique_ptr<LoadedKernel> kernel) : pool(owner), loaded(std::move(kernel)) {}

    void launch(Grid grid, std::span<const Bits> arguments) override {
      pool.device_->write(pool.base_, pool.image_);
      loaded->launch(grid, arguments);
      pool.device_->read(pool.base_, pool.image_);
      for (const auto& [begin, end] : pool.gaps_) {
        ensure(std::all_of(pool.at(pool.base_ + begin), pool.at(pool.base_ + end),
                           [](uint8_t byte) { return byte == kFiller; }),
               "nothing is stored outside the buffers");
      }
    }

    PooledDevice& pool;
    std::unique_ptr<LoadedKernel> loaded;
  };

  uint8_t* at(uint64_t address) { return image_.data() + (address - base_); }

  std::unique_ptr<Device> device_;
  uint64_t base_;
  std::vector<uint8_t> image_;
  std::vector<std::pair<uint64_t, uint64_t>> gaps_;
};

}  // namespace tk::differential
