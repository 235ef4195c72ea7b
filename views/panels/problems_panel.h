#pragma once

#include "views/document/document.h"

#include <QScrollArea>

// What keeps ops off the NPU, the costliest first, each with its reason and the button that mends it.
namespace dg {

class ProblemsPanel : public QScrollArea {
    Q_OBJECT
public:
    explicit ProblemsPanel(Document& document);

private:
    void refresh();
    QWidget* cardFor(const Blocker& blocker);

    Document& m_document;
};

} // namespace dg
