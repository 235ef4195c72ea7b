#pragma once

#include "views/document/document.h"

#include <QScrollArea>

class QLabel;
class QPushButton;
class QSpinBox;

// The selected layer in pictures that can be played with: its range, and one element of its result.
namespace dg {

class RangePicture;
class WindowPicture;

class RangeCloseUp : public QWidget {
    Q_OBJECT
public:
    explicit RangeCloseUp(Document& document);
    bool isSettled() const { return !m_values.isRunning(); }

protected:
    void showEvent(QShowEvent* event) override;

private:
    void follow();
    void showValues();
    void showTrial();

    Document& m_document;
    QLabel *m_title, *m_facts;
    QWidget* m_controls;
    QPushButton* m_use;
    RangePicture* m_picture;
    /// What the values on show are of.
    std::pair<SessionPtr, NodeKey> m_subject;
    QString m_whyNone;
    BackgroundResult<std::shared_ptr<const LayerValues>> m_values;
};

class ElementCloseUp : public QWidget {
    Q_OBJECT
public:
    explicit ElementCloseUp(Document& document);

private:
    void follow();
    void moveTo(const Ints& position);

    Document& m_document;
    QSpinBox *m_inputChannel, *m_resultChannel;
    WindowPicture* m_picture;
    QLabel* m_working;
    std::shared_ptr<const WorkedWindow> m_window;
};

class CloseUpPage : public QScrollArea {
    Q_OBJECT
public:
    explicit CloseUpPage(Document& document);
};

} // namespace dg
