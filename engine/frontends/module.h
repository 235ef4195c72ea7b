#pragma once

#include "engine/frontends/model.h"

#include <mutex>

// A file that has been opened. It has one or more methods, each with its graph and its state, and reads them on demand.
namespace dg {

class Module {
public:
    using ReadMethod = std::function<Model(const std::string& method, const InputShapes& shapes)>;

    Module(Path path, std::vector<std::string> methods, ReadMethod read);

    const Path& path() const { return m_path; }
    /// Empty for a format that names none.
    const std::vector<std::string>& methods() const { return m_methods; }

    /// An empty name stands for the usual method. Rejects a shape that the export does not allow. Equal arguments give
    /// the same object, which is how steps know their model. Any thread may call this.
    ModelPtr model(const std::string& method = {}, const InputShapes& shapes = {}) const;
    /// What `make` gives for one of its models. Equal keys give the same object, for as long as that is in use.
    ModelPtr derived(const ModelPtr& base, const std::string& key, const std::function<Model()>& make) const;

private:
    using Key = std::pair<std::string, InputShapes>;

    ModelPtr read(const std::string& method, const InputShapes& shapes) const;
    ModelPtr recall(const Key& key) const;
    ModelPtr remember(const Key& key, ModelPtr model) const;

    Path m_path;
    std::vector<std::string> m_methods;
    ReadMethod m_read;
    mutable std::mutex m_mutex;
    mutable std::map<Key, std::weak_ptr<const Model>> m_models;
    /// These stay. A resized model has its own copy of the weights, so it goes once nothing else needs it.
    mutable std::vector<ModelPtr> m_stored;
    mutable std::map<std::pair<const Model*, std::string>, std::weak_ptr<const Model>> m_derived;
};
using ModulePtr = std::shared_ptr<const Module>;

} // namespace dg
