#include "engine/containers/array_stacks.h"

#include "engine/containers/zip.h"
#include "engine/support/error.h"

namespace dg {
namespace {

/// Room for any shape, since the count is known last.
constexpr size_t kStackHeaderBytes = 512;

} // namespace

void ArrayStacks::add(const NamedTensors& arrays) {
    for (size_t i = 0; i < arrays.size(); ++i) {
        const Tensor array = inNumpyType(arrays[i].tensor);
        if (m_count == 0) {
            const Path file = m_folder.path() / (arrays[i].name + ".npy");
            m_stacks.push_back({file, array.type(), std::ofstream(file, std::ios::binary)});
            m_stacks.back().stream.seekp(kStackHeaderBytes);
        }
        if (array.shape() != m_stacks[i].each.shape)
            reject("{} is {} and then {}, so it cannot be stacked", arrays[i].name, shapeLabel(m_stacks[i].each.shape),
                   shapeLabel(array.shape()));
        m_stacks[i].stream << asText(array.bytes());
    }
    ++m_count;
}

void ArrayStacks::write(FileTransaction& files, const Path& path) {
    std::vector<Path> members;
    for (Stack& stack : m_stacks) {
        Type whole = stack.each;
        whole.shape.insert(whole.shape.begin(), m_count);
        stack.stream.seekp(0) << asText(npyHeader(whole, kStackHeaderBytes));
        stack.stream.close();
        if (!stack.stream) reject("cannot write {}: there may be no room", stack.file.string());
        members.push_back(stack.file);
    }
    zipFiles(members, m_folder.path() / "all.npz");
    files.copy(path, m_folder.path() / "all.npz");
}

} // namespace dg
