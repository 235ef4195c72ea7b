#pragma once

#include "views/document/document.h"

#include <QPlainTextEdit>

// What the current step changed, as text.
namespace dg {

class DiffView : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit DiffView(Document& document);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();

    Document& m_document;
};

} // namespace dg
