#pragma once

#include "views/panels/pin_actions.h"

#include <QWidget>

class QMenu;
class QTextBrowser;

// The selected node: its verdict, where it came from, its tensors and its attributes.
namespace dg {

class Inspector : public QWidget {
    Q_OBJECT
public:
    Inspector(Document& document, PinActions& pins, QMenu& cures);

signals:
    void manualWanted(const QString& page);
    void closeUpWanted();

private:
    void refresh();

    Document& m_document;
    QTextBrowser* m_text;
};

} // namespace dg
