#include "engine/frontends/module.h"

namespace dg {

Module::Module(Path path, std::vector<std::string> methods, ReadMethod read)
    : m_path(std::move(path)), m_methods(std::move(methods)), m_read(std::move(read)) {}

ModelPtr Module::read(const std::string& method, const InputShapes& shapes) const {
    Model model = m_read(method, shapes);
    model.path = m_path;
    model.givenShapes = shapes;
    return std::make_shared<const Model>(std::move(model));
}

ModelPtr Module::model(const std::string& method, const InputShapes& shapes) const {
    const std::lock_guard lock(m_mutex);
    if (!m_stored.contains(method)) m_stored.emplace(method, within(m_path.string(), [&] { return read(method, {}); }));
    const ModelPtr& stored = m_stored.at(method);
    if (shapes.empty()) return stored;

    if (stored->dynamicInputs.empty())
        rejectUsage("the model's shapes are fixed. Export it with dynamic_shapes, or with an example of the size that "
                    "you want");
    ModelPtr resized = m_resized[{method, shapes}].lock();
    if (!resized) resized = read(method, shapes);
    m_resized[{method, shapes}] = resized;
    std::erase_if(m_resized, [](const auto& entry) { return entry.second.expired(); });
    return resized;
}

} // namespace dg
