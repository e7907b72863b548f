# One command a card, as roles do it. A loop is quicker than eight tasks, each of which would wait for every host.
- hosts: all
  tasks:
    - name: Read a card
      ansible.builtin.raw: sudo -n sh -c {{ (card_function + "card " + item) | quote }}
      loop: "{{ cards }}"
