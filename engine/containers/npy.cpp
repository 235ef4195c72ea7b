#include "engine/containers/npy.h"

#include "engine/containers/torch_tensors.h"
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

ByteStream swappingBytes(const ByteStream& stream, int64_t width) {
    return [=](size_t count) {
        Bytes bytes = stream(count);
        for (auto element = bytes.begin(); element != bytes.end(); element += width)
            std::reverse(element, element + width);
        return bytes;
    };
}

Tensor fromColumnMajor(Type type, Bytes bytes) {
    Ints reversed = kernels::identityOrder(type.rank());
    std::ranges::reverse(reversed);
    std::ranges::reverse(type.shape);
    return kernels::permute(Tensor(type, std::move(bytes)), reversed);
}

StoredArray npyIn(std::string name, int64_t size, const std::function<ByteStream()>& openFile) {
    constexpr int64_t kLongestHeader = 1 << 16;
    const Bytes head = openFile()(std::min<int64_t>(size, 12));
    if (!asText(head).starts_with(kMagic) || size < 12)
        reject("this is not a NumPy array. Save it with numpy.save, numpy.savez or torch.save");
    const int64_t headerStart = head[6] == 1 ? 10 : 12;
    int64_t headerSize = 0;
    for (int64_t i = headerStart; i > 8; --i) headerSize = headerSize << 8 | head[i - 1];
    const int64_t start = headerStart + headerSize;
    if (headerSize > kLongestHeader)
        reject("the array's header has {} bytes; the limit is {}", headerSize, kLongestHeader);
    if (start > size) reject("the array is cut short or damaged in its header");
    const std::string header(asText(openFile()(start)).substr(headerStart));

    const std::string_view descr = field(header, "descr", '\'', "'");
    const auto* known = std::ranges::find(kTypes, descr.substr(descr.empty() ? 0 : 1), &NumpyType::code);
    // A string of bytes gets an axis of its own.
    const double length = descr.starts_with("|S") ? parseNumber(descr.substr(2)).value_or(-1) : -1;
    const bool isString = length >= 0 && length <= INT32_MAX;
    if (known == std::end(kTypes) && !isString)
        reject("the array's type '{}' is not supported. Convert it with astype", descr);
    Type type{isString ? DType::U8 : known->dtype, shapeIn(header)};
    if (isString) type.shape.push_back(static_cast<int64_t>(length));
    if (size - start < type.byteCount())
        reject("the array is cut short: it holds {} bytes, but {} needs {}", size - start, toString(type),
               type.byteCount());

    const bool bigEndian = descr.starts_with('>');
    const bool columnMajor = field(header, "fortran_order", ':', ",}").find("True") != std::string_view::npos;
    return {std::move(name), type, [=] {
                ByteStream stream = openFile();
                stream(start);
                if (bigEndian) stream = swappingBytes(stream, sizeOf(type.dtype));
                return columnMajor ? streamOf(fromColumnMajor(type, stream(type.byteCount())).bytes()) : stream;
            }};
}

StoredArrays arraysInNpz(const ZipPtr& archive) {
    StoredArrays arrays;
    for (const std::string& member : archive->names())
        if (member.ends_with(".npy"))
            arrays.push_back(within(member, [&] {
                return npyIn(member.substr(0, member.size() - 4), archive->sizeOf(member),
                             [=] { return streamOf(archive, member); });
            }));
    return arrays;
}

} // namespace

Tensor readNpy(ByteView bytes) {
    return npyIn("", std::ssize(bytes), [=] { return streamOf(bytes); }).read();
}

Tensor inNumpyType(const Tensor& tensor) {
    if (std::ranges::count(kTypes, tensor.dtype(), &NumpyType::dtype) > 0) return tensor;
    return tensor.to(isFloat(tensor.dtype()) ? DType::F32 : DType::I64);
}

Bytes npyHeader(const Type& type, size_t multiple) {
    std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
                                     std::ranges::find(kTypes, type.dtype, &NumpyType::dtype)->code,
                                     join(type.shape, " ", [](int64_t size) { return fmt::format("{},", size); }));
    header.append(multiple - 1 - (10 + header.size()) % multiple, ' ').push_back('\n');
    Bytes bytes(kMagic.begin(), kMagic.end());
    for (const size_t byte : {size_t{1}, size_t{0}, header.size(), header.size() >> 8})
        bytes.push_back(static_cast<uint8_t>(byte));
    bytes.insert(bytes.end(), header.begin(), header.end());
    return bytes;
}

Bytes writeNpy(const Tensor& tensor) {
    const Tensor stored = inNumpyType(tensor);
    Bytes bytes = npyHeader(stored.type(), 64);
    bytes.insert(bytes.end(), stored.bytes().begin(), stored.bytes().end());
    return bytes;
}

Bytes writeNpz(const NamedTensors& arrays) {
    std::vector<ZipMember> members;
    for (const NamedTensor& array : arrays) members.push_back({array.name + ".npy", writeNpy(array.tensor)});
    return writeZip(members);
}

StoredArrays arraysIn(const Path& path) {
    if (!looksLikeZip(readFile(path, 2))) return {npyIn("", fileSize(path), [=] { return streamOf(path); })};
    const auto archive = std::make_shared<const ZipReader>(path);
    StoredArrays arrays = archive->find("data.pkl").empty() ? arraysInNpz(archive) : arraysInTorchSave(archive);
    if (arrays.empty()) reject("the archive holds no arrays");
    return arrays;
}

NamedTensors readArrays(const Path& path) {
    NamedTensors tensors;
    for (const StoredArray& array : arraysIn(path)) tensors.push_back({array.name, array.read()});
    return tensors;
}

NamedTensors asOutputs(const Tensors& tensors) {
    NamedTensors outputs;
    for (const Tensor& tensor : tensors) outputs.push_back({fmt::format("output_{}", outputs.size()), tensor});
    return outputs;
}

} // namespace dg
