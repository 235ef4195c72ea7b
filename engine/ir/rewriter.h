#pragma once

#include "engine/ir/builder.h"
#include "engine/ir/pass_log.h"

#include <fmt/core.h>

#include <map>

// How passes edit a graph.
namespace dg {

/// Visits each node of a graph once, in order. A pattern is anchored at the last node that it matches, and sees the
/// producers as earlier rewrites left them, so a chain collapses in one sweep. Ids of the source graph stay valid.
class Rewriter : public Builder {
public:
    using Pattern = std::function<void(Rewriter&, const Node&)>;

    static GraphPtr apply(const GraphPtr& graph, PassLog& log, const Pattern& pattern);
    /// Until it changes nothing: for a pattern that may match its own results.
    static GraphPtr applyRepeatedly(GraphPtr graph, PassLog& log, const Pattern& pattern);

    /// The producer of `value`, if it is of that kind.
    const Node* producedBy(Value value, const OpDef& op) const;
    const Node* producedBy(Value value, Trait trait) const;
    int useCount(Value value) const;
    /// The source graph, and its uses before any rewrite: for looking ahead of the visited node.
    const Graph& source() const { return *m_source; }
    const Uses& sourceUses() const { return m_sourceUses; }

    /// From here on, new nodes come from all of these, and are named after the first.
    void merging(std::initializer_list<const Node*> nodes);
    /// Later users of the visited node get these values. Results that nothing uses may be left out.
    void replace(const Values& results);
    void replace(Value result) { replace(Values{result}); }
    /// A copy of `node` on other operands, with its name, origins and source tensor.
    Values repeat(const Node& node, Values inputs);

    template <class... Args> void decline(fmt::format_string<Args...> format, Args&&... args) {
        m_log.nearMisses.push_back({m_visited->name, fmt::format(format, std::forward<Args>(args)...)});
    }

private:
    Rewriter(const GraphPtr& graph, PassLog& log);
    void visit(NodeId id, const Pattern& pattern);
    Value current(Value value) const;
    void countResultsOf(const Node& node);
    std::span<int> useCountsOf(NodeId id);
    bool isUsed(NodeId id);
    void release(NodeId id);
    Graph finishRewrite();

    GraphPtr m_source;
    Uses m_sourceUses;
    PassLog& m_log;
    const Node* m_visited = nullptr;
    NodeId m_firstNew = 0;
    std::vector<Values> m_replacements;
    /// A node's counts start at its entry in `m_firstCount`.
    std::vector<int> m_useCounts, m_firstCount{0};
    std::vector<NodeId> m_order;
    /// Copies, with the node whose name they take if it does not survive.
    std::map<NodeId, NodeId> m_copies;
};

} // namespace dg
