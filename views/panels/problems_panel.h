#pragma once

#include "views/document/document.h"

#include <QScrollArea>

// Lost results, costly edges, and what keeps ops off the NPU: each with its reason and the button that mends it.
namespace dg {

class ProblemsPanel : public QScrollArea {
    Q_OBJECT
public:
    explicit ProblemsPanel(Document& document);
    int count() const { return m_count; }

signals:
    void listed();

private:
    void refresh();
    /// `offer` may be null, and `nodes` empty.
    QWidget* makeCard(const QString& title, const std::string& text, const RemedyOffer* offer, const NodeKeys& nodes);
    QWidget* cardFor(const Blocker& blocker);
    /// The edge remedy that saves the most, if that is a good part of the time. Else null.
    const RemedyOffer* bestEdgeRemedy() const;

    Document& m_document;
    int m_count = 0;
    std::string m_lostResults;
};

} // namespace dg
