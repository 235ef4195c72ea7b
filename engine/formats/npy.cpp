#include "engine/formats/npy.h"

#include "engine/formats/torch_tensors.h"
#include "engine/kernels/movement.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>
#include <charconv>

namespace dg {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct NumpyType {
    std::string_view code;
    DType dtype;
};
constexpr NumpyType kTypes[] = {{"b1", DType::Bool}, {"u1", DType::U8},  {"i1", DType::I8},
                                {"i2", DType::I16},  {"i4", DType::I32}, {"i8", DType::I64},
                                {"f2", DType::F16},  {"f4", DType::F32}, {"f8", DType::F64}};

/// The text after `key` in the header's dictionary, between `open` and the next of `close`.
std::string_view field(std::string_view header, std::string_view key, char open, std::string_view close) {
    const size_t at = header.find(fmt::format("'{}'", key));
    const size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size() + 2);
    const size_t end = begin == std::string_view::npos ? begin : header.find_first_of(close, begin + 1);
    if (end == std::string_view::npos) reject("the array's header has no '{}'", key);
    return header.substr(begin + 1, end - begin - 1);
}

Shape shapeIn(std::string_view header) {
    Shape shape;
    for (const std::string& word : split(field(header, "shape", '(', ")"), ' '))
        if (std::from_chars(word.data(), word.data() + word.size(), shape.emplace_back()).ec != std::errc())
            reject("the array's shape cannot be read");
    return shape;
}

NamedTensors readNpz(const ZipReader& archive) {
    NamedTensors arrays;
    for (const std::string& member : archive.names())
        if (member.ends_with(".npy"))
            arrays.push_back(
                {member.substr(0, member.size() - 4), within(member, [&] { return readNpy(archive.read(member)); })});
    return arrays;
}

} // namespace

Tensor readNpy(ByteView bytes) {
    const std::string_view file = asText(bytes);
    if (!file.starts_with(kMagic) || file.size() < 12)
        reject("this is not a NumPy array. Save it with numpy.save, numpy.savez or torch.save");
    const size_t headerStart = bytes[6] == 1 ? 10 : 12;
    size_t headerSize = 0;
    for (size_t i = headerStart; i > 8; --i) headerSize = headerSize << 8 | bytes[i - 1];
    if (headerSize > file.size() - headerStart) reject("the array is cut short in its header");
    const std::string_view header = file.substr(headerStart, headerSize);

    const std::string_view descr = field(header, "descr", '\'', "'");
    const auto* known = std::ranges::find(kTypes, descr.substr(descr.empty() ? 0 : 1), &NumpyType::code);
    if (known == std::end(kTypes)) reject("the array's type '{}' is not supported. Convert it with astype", descr);
    Type type{known->dtype, shapeIn(header)};
    const ByteView payload = bytes.subspan(headerStart + headerSize);
    if (std::ssize(payload) < type.byteCount())
        reject("the array is cut short: it holds {} bytes, but {} needs {}", payload.size(), toString(type),
               type.byteCount());

    Bytes data(payload.begin(), payload.begin() + type.byteCount());
    if (descr.starts_with('>'))
        for (auto element = data.begin(); element != data.end(); element += sizeOf(type.dtype))
            std::reverse(element, element + sizeOf(type.dtype));
    if (field(header, "fortran_order", ':', ",}").find("True") == std::string_view::npos)
        return {type, std::move(data)};

    Ints reversed = kernels::identityOrder(type.rank());
    std::ranges::reverse(reversed);
    std::ranges::reverse(type.shape);
    return kernels::permute(Tensor(type, std::move(data)), reversed);
}

Bytes writeNpy(const Tensor& tensor) {
    const auto* known = std::ranges::find(kTypes, tensor.dtype(), &NumpyType::dtype);
    if (known == std::end(kTypes)) return writeNpy(tensor.to(isFloat(tensor.dtype()) ? DType::F32 : DType::I64));

    std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", known->code,
                                     join(tensor.shape(), " ", [](int64_t size) { return fmt::format("{},", size); }));
    header.append(63 - (10 + header.size()) % 64, ' ').push_back('\n');
    Bytes bytes(kMagic.begin(), kMagic.end());
    for (const size_t byte : {size_t{1}, size_t{0}, header.size(), header.size() >> 8})
        bytes.push_back(static_cast<uint8_t>(byte));
    bytes.insert(bytes.end(), header.begin(), header.end());
    bytes.insert(bytes.end(), tensor.bytes().begin(), tensor.bytes().end());
    return bytes;
}

Bytes writeNpz(const NamedTensors& arrays) {
    std::vector<ZipMember> members;
    for (const NamedTensor& array : arrays) members.push_back({array.name + ".npy", writeNpy(array.tensor)});
    return writeZip(members);
}

NamedTensors readArrays(const Path& path) {
    if (!looksLikeZip(readFile(path, 2))) return {{"", readNpy(readFile(path))}};
    const auto archive = std::make_shared<const ZipReader>(path);
    NamedTensors arrays = archive->find("data.pkl").empty() ? readNpz(*archive) : readTorchSave(archive);
    if (arrays.empty()) reject("the archive holds no arrays");
    return arrays;
}

NamedTensors asOutputs(const Tensors& tensors) {
    NamedTensors outputs;
    for (const Tensor& tensor : tensors) outputs.push_back({fmt::format("output_{}", outputs.size()), tensor});
    return outputs;
}

} // namespace dg
