#include "engine/formats/tflite/sizes.h"

#include "engine/support/error.h"

#include <algorithm>

namespace dg::tflite_wire {
namespace {

int64_t itemOf(const Ints& list, int64_t index) {
    const int64_t size = std::ssize(list);
    if (index < -size || index >= size) reject("a list of {} sizes has no item {}", size, index);
    return list[index < 0 ? index + size : index];
}

std::optional<Ints> computed(std::string_view name, const std::vector<Ints>& lists, int64_t count) {
    Ints result;
    if (name == "PACK" || name == "CONCATENATION") {
        for (const Ints& list : lists) result.insert(result.end(), list.begin(), list.end());
    } else if (name == "GATHER" && lists.size() == 2) {
        for (const int64_t index : lists[1]) result.push_back(itemOf(lists[0], index));
    } else if (name == "REDUCE_PROD" && count == 1) {
        result = {elementCount(lists[0])};
    } else if (name == "STRIDED_SLICE" && lists.size() == 4 && lists[1].size() == 1 && lists[3] == Ints{1}) {
        for (int64_t i = 0; i < count; ++i) result.push_back(itemOf(lists[0], lists[1][0] + i));
    } else {
        return {};
    }
    return result;
}

} // namespace

std::optional<Tensor> foldedSizes(const Builder& b, std::string_view operatorName, const Values& inputs,
                                  const Type& declared) {
    const auto isList = [](const Type& type) {
        return type.rank() <= 1 && !type.quant && (type.dtype == DType::I32 || type.dtype == DType::I64);
    };
    if (!isList(declared) || inputs.empty() || std::ranges::count(inputs, Value{}) > 0) return {};
    std::optional<Ints> sizes = b.shape(inputs[0]);
    if (operatorName != "SHAPE") {
        std::vector<Ints> lists;
        for (const Value input : inputs) {
            if (!b.constantOf(input) || !isList(b.type(input))) return {};
            lists.push_back(b.constantOf(input)->ints());
        }
        sizes = computed(operatorName, lists, elementCount(declared.shape));
    }
    if (!sizes || std::ssize(*sizes) != elementCount(declared.shape)) return {};
    return Tensor::of(declared, std::vector<double>(sizes->begin(), sizes->end()));
}

} // namespace dg::tflite_wire
