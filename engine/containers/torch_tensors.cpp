#include "engine/containers/torch_tensors.h"

#include "engine/containers/pickle.h"
#include "engine/kernels/movement.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"

#include <map>

namespace dg {
namespace {

using Object = Pickle::Object;

DType storageType(const std::string& name) {
    static const std::map<std::string, DType> types = {
        {"torch.BoolStorage", DType::Bool},    {"torch.ByteStorage", DType::U8},   {"torch.CharStorage", DType::I8},
        {"torch.ShortStorage", DType::I16},    {"torch.IntStorage", DType::I32},   {"torch.LongStorage", DType::I64},
        {"torch.HalfStorage", DType::F16},     {"torch.FloatStorage", DType::F32}, {"torch.DoubleStorage", DType::F64},
        {"torch.BFloat16Storage", DType::BF16}};
    return types.contains(name) ? types.at(name) : DType::Other;
}

Ints integersOf(const Object& list) {
    if (std::ssize(list.items) > kMaxRank) reject("a tensor has {} axes; the limit is {}", list.items.size(), kMaxRank);
    Ints values;
    for (const Object* item : list.items) values.push_back(item->integer);
    return values;
}

class Collector {
public:
    Collector(ZipPtr archive, std::string folder, int64_t pickleBytes)
        : m_archive(std::move(archive)), m_folder(std::move(folder)), m_mostVisits(16 * pickleBytes) {}

    void collect(const Object& object, const std::string& name, int depth) {
        // Shared objects can make a small pickle stand for a huge one.
        if (depth > limits::kPickleDepth || ++m_visits > m_mostVisits)
            reject("the pickle nests more than {} deep, or refers to itself", limits::kPickleDepth);
        const bool isCall = object.kind == Object::Kind::Call;
        const std::string callee = isCall ? object.at(0).text : "";
        if (callee == "torch._utils._rebuild_tensor_v2") {
            arrays.push_back(arrayOf(name, object.at(1)));
        } else if (object.kind == Object::Kind::Dict || callee == "collections.OrderedDict") {
            for (size_t i = isCall ? 2 : 0; i + 1 < object.items.size(); i += 2)
                collect(object.at(i + 1), object.at(i).text, depth + 1);
        } else {
            for (const Object* item : object.items) collect(*item, name, depth + 1);
        }
    }

    StoredArrays arrays;

private:
    StoredArray arrayOf(const std::string& name, const Object& arguments) const {
        const Object& storage = arguments.at(0);
        const Type type{storageType(storage.at(1).text), integersOf(arguments.at(2))};
        const std::string member = m_folder + "data/" + storage.at(2).text;
        const Ints strides = integersOf(arguments.at(3));
        const int64_t offset = arguments.at(1).integer;
        const auto tensor = [=, archive = m_archive] { return storedTensor(archive, member, type, strides, offset); };
        const bool fillsMember = tensor().count() > 0 && offset == 0 && strides == contiguousStrides(type.shape) &&
                                 m_archive->sizeOf(member) == type.byteCount();
        return {name, type, [=, archive = m_archive] {
                    return fillsMember ? streamOf(archive, member) : streamOf(tensor().bytes());
                }};
    }

    ZipPtr m_archive;
    std::string m_folder;
    int64_t m_mostVisits, m_visits = 0;
};

} // namespace

Tensor storedTensor(const ZipPtr& archive, const std::string& member, const Type& type, const Ints& strides,
                    int64_t offset) {
    if (type.count() == 0) return Tensor(type);
    const int64_t stored = archive->sizeOf(member) / sizeOf(type.dtype);
    if (strides == contiguousStrides(type.shape) && stored - type.count() < offset)
        reject("'{}' holds {} elements, too few for {}. Save the file again", member, stored, toString(type));
    return Tensor::lazy(type, [=] {
        return within(member, [&] {
            return kernels::strided(Tensor({type.dtype, {stored}}, archive->read(member)), type.shape, strides, offset);
        });
    });
}

StoredArrays arraysInTorchSave(const ZipPtr& archive) {
    const std::string member = archive->find("data.pkl");
    if (member.empty()) reject("the archive is not from torch.save");
    const Pickle pickle(archive->read(member));
    Collector collector(archive, member.substr(0, member.rfind('/') + 1), archive->sizeOf(member));
    collector.collect(pickle.root(), "", 0);
    return collector.arrays;
}

NamedTensors readTorchSave(const ZipPtr& archive) {
    NamedTensors tensors;
    for (const StoredArray& array : arraysInTorchSave(archive))
        tensors.push_back({array.name, Tensor::lazy(array.type, [array] { return array.read(); })});
    return tensors;
}

} // namespace dg
