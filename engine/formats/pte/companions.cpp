// The files that go with a .pte: a bundle that holds one, and the weights that one keeps outside.
#include "engine/formats/artifact_builder.h"
#include "engine/formats/flat_fields.h"
#include "engine/formats/pte/pte.h"
#include "engine/kernels/movement.h"

#include <companions_generated.h>

#include <algorithm>

namespace dg::pte {
namespace {

using namespace pte_wire;

template <class Root> const Root& verifiedRoot(ByteView file, const char* what) {
    flatbuffers::Verifier verifier =
        verifierFor(file.first(std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)));
    if (!verifier.VerifyBuffer<Root>(nullptr)) reject("the {} is cut short or damaged. Export or copy it again", what);
    return *flatbuffers::GetRoot<Root>(file.data());
}

Tensor laidOut(const DataLayout* layout, ByteView bytes) {
    if (!layout || dtypeOf(layout->type()) == DType::Other)
        return {{DType::U8, {std::ssize(bytes)}}, {bytes.begin(), bytes.end()}};
    const Type type{dtypeOf(layout->type()), itemsOf<int64_t>(layout->shape())};
    const Ints order = kernels::checkedOrder(itemsOf<int64_t>(layout->dim_order()), type.rank());
    const ByteView own = partOf(bytes, 0, type.byteCount());
    return kernels::permute({type.withShape(kernels::reordered(type.shape, order)), {own.begin(), own.end()}},
                            kernels::inverseOrder(order));
}

} // namespace

Bytes programInBundle(ByteView bundle) { return bytesOf(verifiedRoot<Bundle>(bundle, "bundled program").program()); }

ExternalData readExternalData(ByteView file) {
    constexpr size_t kDataStartAt = 32;
    const auto& root = verifiedRoot<DataFile>(file, "data file");
    const auto start = numberAt<uint64_t>(file, kDataStartAt);
    const ByteView data = partOf(file, start, file.size() - std::min<uint64_t>(start, file.size()));
    ExternalData tensors;
    for (const auto* entry : itemsOf<const DataEntry*>(root.entries())) {
        const DataPlace& place = entryAt(root.places(), entry->place(), "segment");
        tensors[flatbuffers::GetString(entry->name())] =
            laidOut(entry->layout(), partOf(data, place.offset(), place.size()));
    }
    return tensors;
}

Graph readDataFile(ByteView file) {
    ArtifactBuilder builder;
    Values tensors;
    for (const auto& [name, tensor] : readExternalData(file))
        tensors.push_back(builder.named(builder.constant(tensor), name));
    return builder.finish(tensors);
}

ExternalData externalDataBeside(const Path& program) {
    const Path own = Path(program).replace_extension(".ptd");
    std::vector<Path> files;
    std::error_code error;
    for (const auto& entry :
         std::filesystem::directory_iterator(std::filesystem::absolute(program).parent_path(), error))
        if (entry.path().extension() == ".ptd") files.push_back(entry.path());
    if (std::filesystem::exists(own, error)) files = {own};
    ExternalData all;
    for (const Path& file : files) {
        for (const auto& [name, tensor] : within(file.string(), [&] { return readExternalData(readFile(file)); }))
            if (const auto [held, isNew] = all.emplace(name, tensor); !isNew && !(held->second == tensor))
                reject("several .ptd files beside it hold '{}'. Name the right one {}", name, own.filename().string());
    }
    return all;
}

} // namespace dg::pte
